"""Labels that users name, in any language, judged by X-CLIP and SigLIP together."""
