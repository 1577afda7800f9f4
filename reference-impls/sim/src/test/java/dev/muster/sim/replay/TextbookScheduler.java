package dev.muster.sim.replay;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** FCFS and EASY as the literature states them, to check the controller against. */
final class TextbookScheduler {
  private TextbookScheduler() {}

  /** When each job starts, counted from the first submission. */
  static List<Long> starts(Trace trace, boolean backfill) {
    List<TraceJob> jobs = trace.jobs;
    Long[] starts = new Long[jobs.size()];
    List<Integer> queue = new ArrayList<>();
    List<Integer> running = new ArrayList<>();
    NavigableSet<Long> instants = new TreeSet<>(jobs.stream().map(TraceJob::submit).toList());
    int arrived = 0;
    while (!instants.isEmpty()) {
      long now = instants.pollFirst();
      running.removeIf(i -> starts[i] + jobs.get(i).run() == now);
      while (arrived < jobs.size() && jobs.get(arrived).submit() == now) {
        queue.add(arrived++);
      }
      long free = trace.processors() - running.stream().mapToLong(i -> jobs.get(i).size()).sum();
      long shadow = -1;
      long spare = 0;
      for (Integer index : List.copyOf(queue)) {
        TraceJob job = jobs.get(index);
        boolean inTime = shadow < 0 || now + job.request() <= shadow;
        if (job.size() <= free && (inTime || job.size() <= spare)) {
          spare -= inTime ? 0 : job.size();
          free -= job.size();
          starts[index] = now;
          queue.remove(index);
          running.add(index);
          instants.add(now + job.run());
        } else if (!backfill) {
          break;
        } else if (shadow < 0) {
          NavigableMap<Long, Long> due = new TreeMap<>();
          running.forEach(
              i -> due.merge(starts[i] + jobs.get(i).request(), jobs.get(i).size(), Long::sum));
          for (spare = free - job.size(); spare < 0; spare += due.remove(shadow)) {
            shadow = due.firstKey();
          }
        }
      }
    }
    return Stream.of(starts).map(start -> start - jobs.get(0).submit()).toList();
  }
}
