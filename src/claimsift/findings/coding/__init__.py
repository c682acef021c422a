"""What codes and drug names mean, for any rule to use."""
