app: shop
time_zone: Europe/Berlin
categories:
  orders: {class: transactional, channels: [email, webhook]}
  news:   {class: operational, channels: [email]}
event_types:
  order_shipped:
    category: orders
    requires: [order_id]
    expires_after: 2d
    template:
      subject: "Order {{ order_id }} shipped"
      body: |
        It is on its way to the café.
providers:
  mail: {type: smtp, priority: 1, host: 127.0.0.1, port: 2525, tls: none,
         from: "Shop <shop@example.com>"}
  hook: {type: webhook, secret: "env:TIDINGS_CREDENTIAL_HOOK", allow_hosts: [127.0.0.1]}
