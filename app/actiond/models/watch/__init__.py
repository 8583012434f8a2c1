"""`watch`: people, falls and fights on a fixed camera. Movement says where to look, and SigLIP what is there."""
