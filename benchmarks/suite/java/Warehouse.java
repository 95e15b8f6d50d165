/** Transactions in the manner of SPECjbb: a warehouse for each thread, over a shared catalogue. */
final class Warehouse implements Workload {
    private static final int ITEMS = 50000, STOCKS = 400000, CUSTOMERS = 120000, ORDERS = 209000;
    private static final int TRANSACTIONS = 1500000;
    private static final int TEXT_WORDS = 4, RECEIPT_WORDS = 10, DELIVERY_BATCH = 10;

    private record Item(long[] name, long price) {}

    private record Payment(Customer customer, long[] note, long amount) {}

    private record Line(Stock stock, long quantity, long amount) {}

    private static final class Stock {
        final Item item;
        long quantity, sold;

        Stock(Item item) {
            this.item = item;
        }

        Line take(Worker w) {
            long taken = 1 + w.randomBelow(10);
            if (quantity < taken) quantity += 100;
            quantity -= taken;
            sold += taken;
            return new Line(this, taken, taken * item.price);
        }
    }

    private static final class Customer {
        final long[] name;
        Order lastOrder;
        Payment lastPayment;
        long balance;

        Customer(long[] name) {
            this.name = name;
        }

        long pay(Worker w) {
            Payment previous = lastPayment;
            long amount = 1 + w.randomBelow(5000);
            lastPayment = new Payment(this, Words.create(TEXT_WORDS, Words.digest(name)), amount);
            balance -= amount;
            if (previous == null) return balance;
            return balance + previous.amount + Words.digest(previous.note);
        }

        long orderStatus() {
            return lastOrder != null ? lastOrder.printReceipt() : 0;
        }
    }

    private static final class Order {
        final Customer customer;
        final Line[] lines;
        final long total;
        long deliveries;

        Order(Customer customer, Line[] lines, long total) {
            this.customer = customer;
            this.lines = lines;
            this.total = total;
        }

        long printReceipt() {
            long[][] rows = new long[lines.length][];
            for (int i = 0; i < rows.length; i++) {
                rows[i] = Words.create(RECEIPT_WORDS, lines[i].amount + lines[i].quantity);
            }
            long checksum = total + deliveries;
            for (long[] row : rows) checksum = Worker.fold(checksum, Words.digest(row));
            return checksum;
        }

        long stockLevel() {
            long checksum = 0;
            for (Line line : lines) {
                Stock stock = line.stock;
                if (stock.quantity < 20) checksum += stock.sold + Words.digest(stock.item.name);
            }
            return checksum;
        }
    }

    private static final class House {
        final Stock[] stocks;
        final Customer[] customers;
        final Order[] orders;
        long placed, delivered;

        House(Worker w, Item[] catalogue, Params share) {
            stocks = new Stock[share.liveCount(STOCKS)];
            customers = new Customer[share.liveCount(CUSTOMERS)];
            orders = new Order[share.liveCount(ORDERS)];
            for (int i = 0; i < stocks.length; i++) {
                stocks[i] = new Stock(w.pick(catalogue));
                w.advance(2);
            }
            for (int i = 0; i < customers.length; i++) {
                customers[i] = new Customer(Words.create(TEXT_WORDS, i));
                customers[i].pay(w);
                w.advance(4);
            }
            while (placed < orders.length) {
                placeOrder(w);
                w.advance(32);
            }
        }

        Order placeOrder(Worker w) {
            Customer customer = w.pick(customers);
            Line[] lines = new Line[5 + w.randomBelow(11)];
            long total = 0;
            for (int i = 0; i < lines.length; i++) {
                lines[i] = w.pick(stocks).take(w);
                total += lines[i].amount;
            }
            Order order = new Order(customer, lines, total);
            customer.lastOrder = order;

            int slot = (int) (placed++ % orders.length);
            Order retired = orders[slot];
            if (retired != null && retired.customer.lastOrder == retired) {
                retired.customer.lastOrder = null;
            }
            orders[slot] = order;
            return order;
        }

        long deliver() {
            long total = 0;
            for (int i = 0; i < DELIVERY_BATCH; i++) {
                Order order = orders[(int) (delivered++ % orders.length)];
                order.deliveries++;
                order.customer.balance += order.total;
                total += order.total;
            }
            return total;
        }

        long transact(Worker w) {
            int roll = w.randomBelow(100);
            if (roll < 45) return placeOrder(w).printReceipt();
            if (roll < 88) return w.pick(customers).pay(w);
            if (roll < 92) return w.pick(customers).orderStatus();
            if (roll < 96) return deliver();
            return w.pick(orders).stockLevel();
        }
    }

    private static long runThread(Worker w, int index, Item[] catalogue, Params share) {
        House house = new House(w, catalogue, share);
        long checksum = index;
        for (long left = share.workCount(TRANSACTIONS); left > 0; left--) {
            checksum = Worker.fold(checksum, house.transact(w));
            w.advance(32);
        }
        return checksum;
    }

    @Override
    public long run(Worker w, Params params) {
        int threads = params.threadCount(4);
        Item[] catalogue = new Item[params.liveCount(ITEMS)];
        for (int i = 0; i < catalogue.length; i++) {
            catalogue[i] = new Item(Words.create(TEXT_WORDS, i), 1 + w.randomBelow(100));
            w.advance(2);
        }
        Params share = params.share(threads);
        return w.fork(threads, (child, index) -> runThread(child, index, catalogue, share));
    }
}
