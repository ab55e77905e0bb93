"""Creating and migrating the store's schema."""
