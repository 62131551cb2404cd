app: shop
categories:
  orders: {class: transactional, channels: [email, webhook]}
  news: {class: operational, channels: [email]}
  activity: {class: operational, channels: [inbox], public_feed: true}
event_types:
  order_shipped:
    category: orders
    requires: [order_id]
    template: {subject: "Order {{ order_id }} shipped", body: "It is on its way."}
  newsletter:
    category: news
    requires: [headline]
    template: {subject: "{{ headline }}", body: "Read all about it in the shop."}
  notice:
    category: activity
    requires: [title]
    template: {subject: "{{ title }}", body: "{{ text }}"}
