"""What a study is, which of its fits are missing, and how one is made."""
