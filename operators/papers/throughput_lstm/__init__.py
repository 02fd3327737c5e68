"""The encoder-decoder LSTM that forecasts imports and exports together."""
