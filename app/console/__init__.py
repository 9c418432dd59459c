"""The pages: the console, the door page and the API viewer."""
