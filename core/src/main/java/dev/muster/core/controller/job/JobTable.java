package dev.muster.core.controller.job;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.FluentIterable;
import com.google.common.collect.Lists;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Jobs in the order of their ids. Those are given out in turn, so a tree of small pages takes a
 * tenth of the memory of a tree of jobs, and seldom has to be rebalanced.
 */
final class JobTable {

  private static final int PAGE_SIZE = 32;

  private final NavigableMap<Long, Page> pages = new TreeMap<>();
  private int size;

  // Jobs mostly come and go in the order of their ids, so these two spare nearly every search.
  private @Nullable Page lastAddedTo;
  private @Nullable Page lastRemovedFrom;

  private static final class Page {
    final long number;
    final @Nullable JobMachine[] jobs = new JobMachine[PAGE_SIZE];
    int size;

    Page(long number) {
      this.number = number;
    }

    /** A page that has become empty is no longer in the tree. */
    boolean isFor(long id) {
      return size > 0 && number == id / PAGE_SIZE;
    }
  }

  int size() {
    return size;
  }

  @Nullable JobMachine get(long id) {
    Page page = pages.get(id / PAGE_SIZE);
    return page == null ? null : page.jobs[slot(id)];
  }

  /** No job in the table has its id. */
  void add(JobMachine job) {
    long id = job.id.value();
    Page page =
        lastAddedTo != null && lastAddedTo.isFor(id)
            ? lastAddedTo
            : pages.computeIfAbsent(id / PAGE_SIZE, Page::new);
    lastAddedTo = page;
    page.jobs[slot(id)] = job;
    page.size++;
    size++;
  }

  /** The job is in the table. */
  void remove(JobMachine job) {
    long id = job.id.value();
    Page page =
        lastRemovedFrom != null && lastRemovedFrom.isFor(id)
            ? lastRemovedFrom
            : requireNonNull(pages.get(id / PAGE_SIZE));
    lastRemovedFrom = page;
    page.jobs[slot(id)] = null;
    size--;
    if (--page.size == 0) {
      pages.remove(id / PAGE_SIZE);
    }
  }

  FluentIterable<JobMachine> all() {
    return between(0, Long.MAX_VALUE, false);
  }

  /** A view of the jobs with these two ids and those between, during which none may come or go. */
  FluentIterable<JobMachine> between(long first, long last, boolean newestFirst) {
    if (first > last) {
      return FluentIterable.of();
    }
    NavigableMap<Long, Page> range = pages.subMap(first / PAGE_SIZE, true, last / PAGE_SIZE, true);
    return FluentIterable.from((newestFirst ? range.descendingMap() : range).values())
        .transformAndConcat(
            page -> {
              List<JobMachine> found = new ArrayList<>(page.size);
              for (JobMachine job : page.jobs) {
                if (job != null && job.id.value() >= first && job.id.value() <= last) {
                  found.add(job);
                }
              }
              return newestFirst ? Lists.reverse(found) : found;
            });
  }

  private static int slot(long id) {
    return Math.floorMod(id, PAGE_SIZE);
  }
}
