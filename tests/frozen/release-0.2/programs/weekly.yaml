data: sqlite:///shop.db
query: SELECT * FROM orders
target: fraud
time: placed
window: 30d
promote: fraud@prod
