package dev.muster.process.keeper.detached;

import dev.muster.process.linux.Processes;
import java.lang.reflect.Proxy;

/** Keeps a job that signals its parent from ending the keeper of all its user's jobs. */
final class KeeperSignals {
  private KeeperSignals() {}

  /**
   * Runs an action for each SIGTERM, and ignores the other signals. The only API for the first is
   * {@code sun.misc.Signal}, and javac warns of every direct use of that.
   */
  static void install(Runnable onTerm) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      Object proxy =
          Proxy.newProxyInstance(
              KeeperSignals.class.getClassLoader(),
              new Class<?>[] {handler},
              (self, method, arguments) -> {
                if (method.getDeclaringClass() == Object.class) {
                  return method.invoke(onTerm, arguments);
                }
                onTerm.run();
                return null;
              });
      signal
          .getMethod("handle", signal, handler)
          .invoke(null, signal.getConstructor(String.class).newInstance("TERM"), proxy);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("a keeper needs the module jdk.unsupported", e);
    }
    Processes.ignoreStraySignals();
  }
}
