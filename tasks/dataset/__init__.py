"""Ingestion: from users' inputs to standard rows."""
