"""What Telegram and WeChat tell the hub: how each call is checked and read."""
