"""Speed of the whole product, through the interfaces that users call."""
