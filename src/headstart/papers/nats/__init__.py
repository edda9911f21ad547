"""Image classification: profiles, and the cells of NATS-Bench. No model is trained."""
