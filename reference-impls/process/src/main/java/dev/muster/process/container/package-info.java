/** The native containers, which know a step's processes by cgroup or by session. */
package dev.muster.process.container;
