"""From fits to answers about people: groups, traits, repeats, and checks of the model."""
