"""One module for each tool whose results `bench import` reads."""
