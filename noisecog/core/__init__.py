"""What a model is: parameters, settings, trial arrays and response noise."""
