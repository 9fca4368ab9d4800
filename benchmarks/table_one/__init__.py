"""The rows of the paper's Table I: HAG-Net beside Hotspots and two methods that train on heatmap labels."""
