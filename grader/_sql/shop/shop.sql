-- A made-up wholesaler of outdoor gear. Its customers are made-up shops.
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    country TEXT NOT NULL,
    joined_on TEXT NOT NULL  -- YYYY-MM-DD
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    category TEXT NOT NULL,
    price REAL NOT NULL  -- For one, in euros.
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    placed_on TEXT NOT NULL,  -- YYYY-MM-DD
    status TEXT NOT NULL CHECK (status IN ('delivered', 'open', 'cancelled'))
);
CREATE TABLE order_items (
    order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL,
    PRIMARY KEY (order_id, product_id)
);

INSERT INTO customers VALUES
    (1, 'Fjord Shop', 'Norway', '2023-02-11'),
    (2, 'Glacier Shop', 'Norway', '2024-06-30'),
    (3, 'Dune Shop', 'Portugal', '2023-09-05'),
    (4, 'Ridge Shop', 'Austria', '2024-01-17'),
    (5, 'Meadow Shop', 'Austria', '2025-03-02'),
    (6, 'Tarn Shop', 'Austria', '2024-11-23'),
    (7, 'Cove Shop', 'Portugal', '2025-05-14');
INSERT INTO products VALUES
    (1, 'Tent', 'camping', 240),
    (2, 'Stove', 'camping', 45.5),
    (3, 'Lantern', 'camping', 19.5),
    (4, 'Rope', 'climbing', 130),
    (5, 'Helmet', 'climbing', 62),
    (6, 'Paddle', 'water', 88),
    (7, 'Dry bag', 'water', 14),
    (8, 'Kayak', 'water', 690);
INSERT INTO orders VALUES
    (1, 1, '2025-01-09', 'delivered'),
    (2, 3, '2025-01-28', 'delivered'),
    (3, 4, '2025-02-14', 'cancelled'),
    (4, 1, '2025-03-03', 'delivered'),
    (5, 2, '2025-03-21', 'delivered'),
    (6, 5, '2025-03-31', 'open'),
    (7, 4, '2025-04-12', 'delivered'),
    (8, 1, '2025-05-06', 'cancelled'),
    (9, 3, '2025-05-19', 'delivered'),
    (10, 1, '2025-06-02', 'open'),
    (11, 4, '2025-06-15', 'open');
INSERT INTO order_items VALUES
    (1, 1, 2), (1, 3, 10),
    (2, 6, 4), (2, 7, 20),
    (3, 4, 6),
    (4, 2, 6),
    (5, 4, 3), (5, 5, 5),
    (6, 1, 1), (6, 5, 2),
    (7, 4, 5), (7, 3, 4),
    (8, 1, 5),
    (9, 7, 12),
    (10, 6, 3),
    (11, 2, 2), (11, 7, 5);
