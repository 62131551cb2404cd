"""What the email adapters share: headers, MIME and the SMTP conversation."""
