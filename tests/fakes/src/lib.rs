//! A fake GitHub and a scripted model.
