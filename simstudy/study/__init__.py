"""A study's statement, its stored fits and what is derived from them."""
