"""What a category's recipients can choose."""

from tidings.admin.apply import Keys

KEYS = [
    Keys("categories", "set_category_choices"),
    Keys("categories", "set_default_subscriptions"),
]
