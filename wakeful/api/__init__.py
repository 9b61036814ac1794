"""What all routes and admin pages share: input, output, errors and pagination."""
