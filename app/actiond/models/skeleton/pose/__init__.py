"""People in pictures: their poses, their identities over time, and skeletons as the GCN takes them."""
