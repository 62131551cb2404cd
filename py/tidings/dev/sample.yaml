app: market
sender: Market <hello@market.example.org>
attributes: {plan: text, orders: number}
categories:
  orders: {class: transactional, channels: [email, inbox]}
  account: {class: transactional, channels: [email]}
  stock: {class: operational, channels: [email]}
  offers: {class: promotional, channels: [email]}
  outages:
    urgency: critical
    escalation:
      steps:
        - {channel: email, wait: 15m}
        - {channel: webhook, wait: 30m}
        - {channel: email, recipients: ["group:staff"]}
event_types:
  order_shipped:
    category: orders
    requires: [order_id]
    sample: {order_id: 1042, items: [{name: Green tea, price: 6.5}, {name: Teapot, price: 24}]}
    template:
      subject: "Order {{ order_id }} has shipped"
      body: |
        Your order **{{ order_id }}** is on its way.

        {% for item in items %}
        - {{ item.name }}: {{ item.price | money("EUR") }}
        {% endfor %}

        [Track your parcel]({{ link }})
      locales:
        es:
          subject: "El pedido {{ order_id }} está en camino"
          body: "[Sigue tu paquete]({{ link }})"
  sign_in_code:
    category: account
    requires: [code]
    secrets: [code]
    template: {subject: Your sign-in code, body: "Your code is {{ code }}."}
  back_in_stock:
    category: stock
    requires: [product]
    sample: {product: Green tea}
    template: {subject: "{{ product }} is back", body: "We have {{ product }} in stock again."}
  sale:
    category: offers
    requires: [percent]
    sample: {percent: 20}
    template:
      subject: "{{ percent }}% off all tea"
      body: "Until Sunday, every tea costs **{{ percent }}% less**."
  checkout_down:
    category: outages
    channels: [email, webhook]
    template: {subject: Checkout is down, body: Nobody can pay.}
