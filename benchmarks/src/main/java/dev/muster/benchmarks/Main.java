package dev.muster.benchmarks;

import java.io.IOException;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.CommandLineOptionException;
import org.openjdk.jmh.runner.options.CommandLineOptions;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** JMH's command line, with allocation measured and a table of ratios at the end. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws IOException {
    try {
      CommandLineOptions given = new CommandLineOptions(args);
      if (given.shouldHelp()
          || given.shouldList()
          || given.shouldListWithParams()
          || given.shouldListProfilers()
          || given.shouldListResultFormats()) {
        org.openjdk.jmh.Main.main(args);
        return;
      }
      ChainedOptionsBuilder options = new OptionsBuilder().parent(given).shouldFailOnError(true);
      if (given.getProfilers().isEmpty()) {
        options.addProfiler(GCProfiler.class);
      }
      System.out.print(RatioTable.of(new Runner(options.build()).run()));
    } catch (CommandLineOptionException e) {
      fail(e.getMessage() + " (-h lists the options)");
    } catch (org.openjdk.jmh.runner.NoBenchmarksException e) {
      fail("No benchmark matches (-l lists them)");
    } catch (RunnerException e) {
      fail(e.toString());
    }
  }

  private static void fail(String message) {
    System.err.println(message);
    System.exit(1);
  }
}
