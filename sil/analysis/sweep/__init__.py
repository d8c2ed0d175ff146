"""Trade studies: the table and page for a sweep, which runs the same cases at many points."""
