"""SigLIP 2, which compares one still picture with text in many languages. Other models ask it for a second opinion."""
