package site;

import dev.muster.api.*;
import dev.muster.api.spi.*;
import dev.muster.spi.features.*;
import dev.muster.spi.proctrack.*;
import java.io.*;
import java.net.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;

/** A plugin for every SPI. Each notes what it is asked in the file that NOTES names. */
public final class Site {
  static final Path NOTES = Path.of(System.getenv("NOTES"));
  static final CompletionStage<Void> DONE = CompletableFuture.completedStage(null);

  static CompletionStage<Void> note(String line) {
    try {
      Files.writeString(NOTES, line + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      return DONE;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  abstract static class Named<T> implements Plugin<T> {
    private final Class<T> type;

    Named(Class<T> type) {
      this.type = type;
    }

    public String name() {
      return getClass().getSimpleName().toLowerCase(Locale.ROOT);
    }

    public Class<T> type() {
      return type;
    }

    public Set<String> settingKeys() {
      return Set.of("word");
    }
  }

  public static final class Newest extends Named<Policy> {
    public Newest() {
      super(Policy.class);
    }

    public Policy create(PluginContext context) {
      String word = context.requiredSetting("word");
      return new Policy() {
        public String name() {
          return "newest";
        }

        public double rank(QueuedJob job) {
          note("ranked " + word);
          return job.id().value();
        }
      };
    }
  }

  public static final class Gate extends Named<Admission> {
    public Gate() {
      super(Admission.class);
    }

    public Admission create(PluginContext context) {
      return request ->
          request.spec().name().equals("bad")
              ? CompletableFuture.failedStage(new IOException("no bad jobs"))
              : CompletableFuture.completedStage(
                  request.spec().toBuilder().name("admitted").build());
    }
  }

  public static final class Greet extends Named<TaskSetup> {
    public Greet() {
      super(TaskSetup.class);
    }

    public TaskSetup create(PluginContext context) {
      return task -> task.environment().put("WORD", context.requiredSetting("word"));
    }
  }

  public static final class Audit extends Named<Hook> {
    public Audit() {
      super(Hook.class);
    }

    public Hook create(PluginContext context) {
      class Closing implements Hook, AutoCloseable {
        private int calls;

        public synchronized CompletionStage<?> run(HookRequest request) {
          calls++;
          return note(request.point() + " on " + request.node().name());
        }

        public synchronized void close() {
          note("closed after " + calls);
        }
      }
      return new Closing();
    }
  }

  public static final class Modes extends Named<NodeFeatures> {
    public Modes() {
      super(NodeFeatures.class);
    }

    public NodeFeatures create(PluginContext context) {
      return new NodeFeatures() {
        private volatile Set<String> active = Set.of();

        public FeatureRules rules() {
          return FeatureRules.builder().offer("turbo").rebootless("turbo").build();
        }

        public CompletionStage<Set<String>> active(FeatureQuery query) {
          return CompletableFuture.completedStage(active);
        }

        public CompletionStage<?> apply(FeatureChange change) {
          active = Set.of(change.feature());
          return note("applied " + change.feature());
        }
      };
    }
  }

  public static final class Cloud extends Named<Power> {
    public Cloud() {
      super(Power.class);
    }

    public Power create(PluginContext context) {
      return new Power() {
        public CompletionStage<?> suspend(PowerRequest request) {
          return DONE;
        }

        public CompletionStage<?> resume(PowerRequest request) {
          return note("resumed " + request.nodeNames());
        }
      };
    }
  }

  public static final class Pretend extends Named<ProcessTracker> {
    public Pretend() {
      super(ProcessTracker.class);
    }

    public ProcessTracker create(PluginContext context) {
      return new ProcessTracker() {
        public String name() {
          return "pretend";
        }

        public boolean runs(Program.Kind kind) {
          return true;
        }

        public CompletionStage<Container> start(StartRequest request) {
          for (StartRequest.Task task : request.tasks()) {
            Map<String, String> variables = task.environment();
            note("started " + variables.get("SLURM_JOB_NAME") + " " + variables.get("WORD"));
            request.listener().exited(task.rank(), ExitStatus.SUCCESS, Usage.NONE);
          }
          return CompletableFuture.completedStage(new Empty());
        }
      };
    }
  }

  static final class Empty implements Container {
    public String handle() {
      return "";
    }

    public CompletionStage<Void> signal(Signal signal) {
      return DONE;
    }

    public CompletionStage<List<ProcessInfo>> inspect() {
      return CompletableFuture.completedStage(List.of());
    }

    public CompletionStage<Void> awaitEmpty() {
      return DONE;
    }

    public CompletionStage<Void> destroy() {
      return DONE;
    }
  }

  /** Its journal outlasts a controller, though not the process. */
  public static final class Memory extends Named<StateStore> {
    private final List<JournalEntry> entries = new CopyOnWriteArrayList<>();

    public Memory() {
      super(StateStore.class);
    }

    public StateStore create(PluginContext context) {
      return new StateStore() {
        public void open(Consumer<JournalEntry> replay) {
          entries.forEach(replay);
        }

        public void append(JournalEntry entry) {
          entries.add(entry);
          note("stored");
        }
      };
    }
  }

  /** Breaks the next transition into a state, for each file break-STATE beside the notes. */
  public static final class Drill extends Named<TransitionCheck> {
    public Drill() {
      super(TransitionCheck.class);
    }

    public TransitionCheck create(PluginContext context) {
      return transition -> {
        if (!transition.from().equals(transition.to())
            && NOTES.resolveSibling("break-" + transition.to()).toFile().delete()) {
          throw new IllegalStateException("a drill");
        }
      };
    }
  }

  /** Datagrams on loopback. Each end leaves its port in a file beside the notes. */
  public static final class Udp extends Named<Transport> {
    public Udp() {
      super(Transport.class);
    }

    public Transport create(PluginContext context) throws IOException {
      return new UdpEnd(
          context.address().orElseThrow(), new DatagramSocket(0, InetAddress.getLoopbackAddress()));
    }
  }

  record UdpEnd(Address self, DatagramSocket socket) implements Transport {
    public void open(Receiver receiver) {
      try {
        Files.writeString(portFile(self), Integer.toString(socket.getLocalPort()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      note("opened " + self.role());
      Thread reader = new Thread(() -> read(receiver));
      reader.setDaemon(true);
      reader.start();
    }

    private void read(Receiver receiver) {
      byte[] buffer = new byte[65_536];
      try {
        while (true) {
          DatagramPacket datagram = new DatagramPacket(buffer, buffer.length);
          socket.receive(datagram);
          var in = new DataInputStream(new ByteArrayInputStream(buffer, 0, datagram.getLength()));
          String role = in.readUTF();
          String name = in.readUTF();
          long instance = in.readLong();
          Address sender =
              switch (role) {
                case "CONTROLLER" -> Address.CONTROLLER;
                case "NODE" -> Address.node(name);
                default -> Address.administrator(name, instance);
              };
          receiver.receive(Packet.of(sender, Packet.Lane.valueOf(in.readUTF()), in.readAllBytes()));
        }
      } catch (IOException closed) {
        return;
      }
    }

    public boolean send(Packet packet) {
      try {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeUTF(self.role().name());
        out.writeUTF(self.name());
        out.writeLong(self.instance());
        out.writeUTF(packet.lane().name());
        out.write(packet.bytes());
        int port = Integer.parseInt(Files.readString(portFile(packet.peer())));
        socket.send(
            new DatagramPacket(bytes.toByteArray(), bytes.size(), socket.getLocalAddress(), port));
        return true;
      } catch (IOException | NumberFormatException away) {
        return false;
      }
    }

    private static Path portFile(Address end) {
      return NOTES.resolveSibling("port-" + end.name() + end.instance());
    }

    public void close() {
      socket.close();
    }
  }
}
