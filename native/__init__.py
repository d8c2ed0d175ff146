"""The C sources. They ship with the package because `aerobrake export` hands them on."""
