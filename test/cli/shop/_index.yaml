namespace: shop
entries:
  - { name: cart, kind: http.endpoint, meta: { depends_on: [db], port: 80 }, path: /cart }
  - { name: db, kind: db.sql, meta: { port: "80" } }
