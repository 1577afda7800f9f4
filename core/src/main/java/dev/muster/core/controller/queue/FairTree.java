package dev.muster.core.controller.queue;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Ranks users by the Fair Tree rule: siblings go in order of usage per share, and all users of an
 * account rank above all those of an account that has had more. Users with no account are siblings
 * of the accounts.
 */
final class FairTree {
  private record Leaf(Association association, double ofBranch, double own) {}

  private static final Comparator<Leaf> LEAST_SERVED_FIRST =
      Comparator.comparingDouble(Leaf::ofBranch).thenComparingDouble(Leaf::own);

  private FairTree() {}

  static void rank(Collection<Association> all, long now) {
    Map<QuotaCounter, List<Association>> branches = new LinkedHashMap<>();
    for (Association member : all) {
      branches.computeIfAbsent(branchOf(member), branch -> new ArrayList<>()).add(member);
    }
    double allShares =
        branches.keySet().stream().mapToDouble(branch -> branch.quota.shares()).sum();
    List<Leaf> leaves = new ArrayList<>(all.size());
    branches.forEach(
        (branch, members) -> {
          double usage = members.stream().mapToDouble(member -> member.usage(now)).sum();
          double ofBranch = perShare(usage, branch.quota.shares());
          double memberShares = members.stream().mapToDouble(FairTree::sharesOf).sum();
          for (Association member : members) {
            int shares = sharesOf(member);
            member.entitlement =
                part(branch.quota.shares(), allShares) * part(shares, memberShares);
            leaves.add(new Leaf(member, ofBranch, perShare(member.usage(now), shares)));
          }
        });
    leaves.sort(LEAST_SERVED_FIRST);
    for (int i = 0, firstTied = 0; i < leaves.size(); i++) {
      firstTied =
          LEAST_SERVED_FIRST.compare(leaves.get(firstTied), leaves.get(i)) == 0 ? firstTied : i;
      leaves.get(i).association.factor = (leaves.size() - firstTied) / (double) leaves.size();
    }
  }

  private static QuotaCounter branchOf(Association association) {
    return association.counters.get(association.account.isEmpty() ? 0 : 1);
  }

  private static int sharesOf(Association association) {
    return association.counters.get(0).quota.shares();
  }

  private static double perShare(double usage, int shares) {
    return shares == 0 ? Double.POSITIVE_INFINITY : usage / shares;
  }

  private static double part(double own, double all) {
    return all == 0 ? 0 : own / all;
  }
}
