package dev.muster.jdbc;

import static java.time.Duration.ofSeconds;

import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;

/** A writer in a process of its own. It prints each acknowledged number, or what went wrong. */
final class Child {
  private Child() {}

  static JdbcStore store(String location, boolean standby) {
    return location.startsWith("jdbc:")
        ? JdbcStore.postgres(location).lease(ofSeconds(1)).standby(standby).build()
        : JdbcStore.sqlite(Path.of(location));
  }

  public static void main(String[] args) {
    boolean appending = args[0].equals("append");
    var count = new AtomicLong();
    try (var store = store(args[1], appending)) {
      store.open(entry -> count.incrementAndGet());
      if (!appending) {
        System.out.println(count);
      }
      while (appending && !System.out.checkError()) {
        store.append(StoreContract.entry(count.incrementAndGet()));
        System.out.println(count);
      }
    } catch (IOException e) {
      System.out.println(e);
    }
  }
}
