"""Pictures and prose. Each view builds one document, which is drawn as HTML or as plain text."""
