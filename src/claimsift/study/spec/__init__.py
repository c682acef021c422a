"""What a study file may say, and how it is read into cells."""
