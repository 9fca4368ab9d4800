"""`make pick`: a simulated Franka, the real grounding node, and the example client between them."""
