"""The methods of the node-forecasting paper: its random forest, and its choice of a reference node."""
