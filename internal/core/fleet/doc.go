// Package fleet is the one model of a pool, as it is and as it is wanted, and the rules that judge pools,
// NodeGroups and clusters. It is pure: it knows no API version, no client and no clock.
//
// An engine reads its objects into a Pool, MachineSet or Machine. AssessPools and Assessment.Fleet turn
// all of those into the Fleet that values, metrics and status show.
package fleet
