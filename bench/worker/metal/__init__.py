"""The mobile Metal rewrite, checked stage by stage."""
