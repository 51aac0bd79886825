monitor: fraud@prod
data: sqlite:///shop.db
query: SELECT * FROM orders
key: order_id
