"""Trade studies: the same cases flown at many points, for one table and one page."""
