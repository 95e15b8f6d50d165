/* Transactions in the manner of SPECjbb: a warehouse for each thread, over a shared catalogue.
 * Live: 50,000 items * 72 + 400,000 stocks * 40 + 120,000 customers * 160
 *       + 209,000 orders * 456 bytes = 128 MiB, slots included. */
#include "../structures/arrays.h"
#include "../workload.h"

enum { ITEMS = 50000, STOCKS = 400000, CUSTOMERS = 120000, ORDERS = 209000 };
enum { TRANSACTIONS = 1500000, TEXT_WORDS = 4, RECEIPT_WORDS = 10, DELIVERY_BATCH = 10 };

typedef struct {
    OBJECT_HEADER
    Words *name;
    uint64_t price;
} Item;

typedef struct {
    OBJECT_HEADER
    Item *item;
    uint64_t quantity, sold;
} Stock;

typedef struct {
    OBJECT_HEADER
    Words *name;
    struct Order *last_order;
    struct Payment *last_payment;
    uint64_t balance;
} Customer;

typedef struct Payment {
    OBJECT_HEADER
    Customer *customer;
    Words *note;
    uint64_t amount;
} Payment;

typedef struct {
    OBJECT_HEADER
    Stock *stock;
    uint64_t quantity, amount;
} Line;

typedef struct Order {
    OBJECT_HEADER
    Customer *customer;
    Refs *lines;
    uint64_t total, deliveries;
} Order;

/* Lives on its thread's stack. `orders` is a ring of the latest orders. */
typedef struct {
    Refs *stocks, *customers, *orders;
    size_t placed, delivered;
} Warehouse;

typedef struct {
    Refs *catalogue;
    Params share;
} Company;

static const Layout item_layout = OBJECT_LAYOUT(Item, offsetof(Item, name));
static const Layout stock_layout = OBJECT_LAYOUT(Stock, offsetof(Stock, item));
static const Layout customer_layout =
    OBJECT_LAYOUT(Customer, offsetof(Customer, name), offsetof(Customer, last_order),
                  offsetof(Customer, last_payment));
static const Layout payment_layout =
    OBJECT_LAYOUT(Payment, offsetof(Payment, customer), offsetof(Payment, note));
static const Layout line_layout = OBJECT_LAYOUT(Line, offsetof(Line, stock));
static const Layout order_layout =
    OBJECT_LAYOUT(Order, offsetof(Order, customer), offsetof(Order, lines));

static void *pick(Worker *w, Refs *table) {
    size_t index = random_below(w, array_length(table));
    return LOAD(w, table->at[index]);
}

/* Formats an order into rows that die at once, as a screen of output would. */
static uint64_t print_receipt(Worker *w, Order *order) {
    Refs *lines = LOAD(w, order->lines);
    size_t count = array_length(lines);
    Refs *rows = refs_new(w, count);
    for (size_t i = 0; i < count; i++) {
        Line *line = LOAD(w, lines->at[i]);
        STORE(w, rows->at[i], words_new(w, RECEIPT_WORDS, line->amount + line->quantity));
    }
    uint64_t checksum = order->total + order->deliveries;
    for (size_t i = 0; i < count; i++)
        checksum = fold(checksum, words_digest(LOAD(w, rows->at[i])));
    return checksum;
}

static Line *take_stock(Worker *w, Stock *stock) {
    uint64_t quantity = 1 + random_below(w, 10);
    if (stock->quantity < quantity) stock->quantity += 100;
    stock->quantity -= quantity;
    stock->sold += quantity;
    Line *line = new_object(w, &line_layout);
    line->stock = stock;
    line->quantity = quantity;
    line->amount = quantity * LOAD(w, stock->item)->price;
    return line;
}

static Order *place_order(Worker *w, Warehouse *house) {
    Customer *customer = pick(w, house->customers);
    size_t count = 5 + random_below(w, 11);
    Refs *lines = refs_new(w, count);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        Line *line = take_stock(w, pick(w, house->stocks));
        total += line->amount;
        STORE(w, lines->at[i], line);
    }
    Order *order = new_object(w, &order_layout);
    order->customer = customer;
    order->lines = lines;
    order->total = total;
    STORE(w, customer->last_order, order);

    size_t slot = house->placed++ % array_length(house->orders);
    Order *retired = LOAD(w, house->orders->at[slot]);
    if (retired) {
        Customer *owner = LOAD(w, retired->customer);
        if (LOAD(w, owner->last_order) == retired) STORE(w, owner->last_order, NULL);
    }
    STORE(w, house->orders->at[slot], order);
    return order;
}

static uint64_t pay(Worker *w, Customer *customer) {
    Payment *previous = LOAD(w, customer->last_payment);
    uint64_t amount = 1 + random_below(w, 5000);
    Words *note = words_new(w, TEXT_WORDS, words_digest(LOAD(w, customer->name)));
    Payment *payment = new_object(w, &payment_layout);
    payment->customer = customer;
    payment->note = note;
    payment->amount = amount;
    STORE(w, customer->last_payment, payment);
    customer->balance -= amount;
    if (!previous) return customer->balance;
    return customer->balance + previous->amount + words_digest(LOAD(w, previous->note));
}

static uint64_t order_status(Worker *w, Customer *customer) {
    Order *order = LOAD(w, customer->last_order);
    return order ? print_receipt(w, order) : 0;
}

static uint64_t deliver(Worker *w, Warehouse *house) {
    uint64_t total = 0;
    for (int i = 0; i < DELIVERY_BATCH; i++) {
        size_t slot = house->delivered++ % array_length(house->orders);
        Order *order = LOAD(w, house->orders->at[slot]);
        order->deliveries++;
        LOAD(w, order->customer)->balance += order->total;
        total += order->total;
    }
    return total;
}

static uint64_t stock_level(Worker *w, Order *order) {
    Refs *lines = LOAD(w, order->lines);
    uint64_t checksum = 0;
    for (size_t i = 0; i < array_length(lines); i++) {
        Line *line = LOAD(w, lines->at[i]);
        Stock *stock = LOAD(w, line->stock);
        Item *item = LOAD(w, stock->item);
        if (stock->quantity < 20) checksum += stock->sold + words_digest(LOAD(w, item->name));
    }
    return checksum;
}

/* TPC-C's mix. */
static uint64_t transact(Worker *w, Warehouse *house) {
    size_t roll = random_below(w, 100);
    if (roll < 45) return print_receipt(w, place_order(w, house));
    if (roll < 88) return pay(w, pick(w, house->customers));
    if (roll < 92) return order_status(w, pick(w, house->customers));
    if (roll < 96) return deliver(w, house);
    return stock_level(w, pick(w, house->orders));
}

static void warehouse_open(Worker *w, Warehouse *house, const Company *company) {
    house->stocks = refs_new(w, live_count(&company->share, STOCKS));
    house->customers = refs_new(w, live_count(&company->share, CUSTOMERS));
    house->orders = refs_new(w, live_count(&company->share, ORDERS));
    for (size_t i = 0; i < array_length(house->stocks); i++) {
        Stock *stock = new_object(w, &stock_layout);
        stock->item = pick(w, company->catalogue);
        STORE(w, house->stocks->at[i], stock);
        advance(w, 2);
    }
    for (size_t i = 0; i < array_length(house->customers); i++) {
        Words *name = words_new(w, TEXT_WORDS, i);
        Customer *customer = new_object(w, &customer_layout);
        customer->name = name;
        STORE(w, house->customers->at[i], customer);
        pay(w, customer);
        advance(w, 4);
    }
    while (house->placed < array_length(house->orders)) {
        place_order(w, house);
        advance(w, 32);
    }
}

static uint64_t run_thread(Worker *w, size_t index, void *context) {
    const Company *company = context;
    Warehouse house = {0};
    warehouse_open(w, &house, company);
    uint64_t checksum = index;
    for (size_t left = work_count(&company->share, TRANSACTIONS); left > 0; left--) {
        checksum = fold(checksum, transact(w, &house));
        advance(w, 32);
    }
    return checksum;
}

uint64_t warehouse_run(Worker *w, const Params *params) {
    arrays_register();
    layout_register(&item_layout);
    layout_register(&stock_layout);
    layout_register(&customer_layout);
    layout_register(&payment_layout);
    layout_register(&line_layout);
    layout_register(&order_layout);
    size_t threads = thread_count(params, 4);
    Company company = {refs_new(w, live_count(params, ITEMS)), params_share(params, threads)};
    for (size_t i = 0; i < array_length(company.catalogue); i++) {
        Words *name = words_new(w, TEXT_WORDS, i);
        Item *item = new_object(w, &item_layout);
        item->name = name;
        item->price = 1 + random_below(w, 100);
        STORE(w, company.catalogue->at[i], item);
        advance(w, 2);
    }
    return worker_fork(w, threads, run_thread, &company);
}
