/** What every process tracker shares: the request, scripts, and containers from start to close. */
package dev.muster.process.launch;
