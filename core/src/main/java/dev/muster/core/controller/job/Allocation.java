package dev.muster.core.controller.job;

/**
 * What a job's transitions need to know of the nodes that it has got.
 *
 * @param isUp whether neither a node nor the controller's prolog has to be waited for
 * @param runsPrologs as {@link Prologs#runAtAllocation} said when it got them
 * @param limit what bounds the job if it begins to run now
 */
record Allocation(String hosts, boolean isUp, boolean runsPrologs, TimeLimit limit) {}
