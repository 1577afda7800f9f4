package dev.muster.cli.console;

import java.lang.reflect.Proxy;
import java.util.function.Consumer;

/**
 * Catches signals. A shutdown hook would not see a second one, and javac warns of every direct use
 * of {@code sun.misc.Signal}, the only API for this.
 */
public final class Signals {
  private Signals() {}

  /** Calls {@code handler}, on a new thread, with the name of each signal that arrives. */
  public static void handle(Consumer<String> handler, String... names) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> signalHandler = Class.forName("sun.misc.SignalHandler");
      for (String name : names) {
        Object proxy =
            Proxy.newProxyInstance(
                Signals.class.getClassLoader(),
                new Class<?>[] {signalHandler},
                (self, method, arguments) -> {
                  if (method.getDeclaringClass() == Object.class) {
                    return method.invoke(handler, arguments);
                  }
                  handler.accept(name);
                  return null;
                });
        signal
            .getMethod("handle", signal, signalHandler)
            .invoke(null, signal.getConstructor(String.class).newInstance(name), proxy);
      }
    } catch (ReflectiveOperationException e) {
      Terminal.warning(
          "signals cannot be caught, so an interrupt will leave the job running: " + e);
    }
  }
}
