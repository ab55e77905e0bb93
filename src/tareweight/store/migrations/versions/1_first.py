"""Format 1. A new store is created from the schema, so no store is migrated to this revision."""

revision = "1"
down_revision = None
