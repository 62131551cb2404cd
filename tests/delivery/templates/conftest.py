import pytest

SHOP = """
app: shop
categories:
  orders: {class: transactional}
  news: {class: operational}
event_types:
  shipped: {category: orders}
  letter: {category: news}
"""


class Templates:
    """The templates of the app `shop`, through SQL."""

    def __init__(self, api):
        self.api, self.conn = api, api.conn

    def __call__(self, function, /, **arguments):
        return self.api.sql(function, app="shop", **arguments)

    def save(self, body, **more):
        return self("set_template", type="shipped", template={"body": body, **more})

    def current(self, type="shipped"):
        query = "SELECT id FROM tidings_private.current_template('shop', %s)"
        return self.conn.execute(query, [type]).fetchone()[0]

    def variant(self, channel="email", locale=None, template_id=None):
        arguments = {"template_id": template_id or self.current(), "locale": locale}
        [row] = self.api.sql("template_variant", channel=channel, **arguments)
        return row


@pytest.fixture
def templates(api, apply_yaml):
    apply_yaml(SHOP)
    return Templates(api)
