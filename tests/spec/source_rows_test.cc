#include "spec/source_rows.h"

#include <gmock/gmock.h>

#include <string>

#include "spec/reading.h"

namespace tune::internal {
namespace {

using testing::HasSubstr;

constexpr const char* kSourceSpace = R"({"lr": {"loguniform": [1e-4, 1]},
    "net": {"bn": {"choice": [true, false]}, "act": {"choice": ["ReLU", null]}}})";

// For each row: its config, its state's number and its losses.
Json RowsOf(const std::string& csv, const std::string& space = kSourceSpace,
            const Study& study = {"acc", Mode::kMax}) {
  Json rows;
  const Json config = Parse(space);
  for (const SourceRow& row :
       ReadCsvRows(csv, Space::Read(Field(config), {}), study).rows) {
    rows.push_back(Json::array({row.config, static_cast<int>(row.state)}));
    for (const auto& loss : row.losses)
      rows.back().push_back(loss ? Json(*loss) : Json());
  }
  return rows;
}

TEST(SourceCsv, EachToolsFileGivesTheSameRows) {
  for (const char* csv :
       {"lr,net/bn,net/act,acc\n0.01,true,ReLU,0.9\n0.1,false,,0.5\n",
        // Optuna
        ",number,value,params_lr,params_net.act,params_net.bn,state\n"
        "0,0,0.9,0.01,ReLU,True,COMPLETE\n1,1,0.5,0.1,,False,COMPLETE\n",
        // Ray Tune
        "acc,lr,done,config/lr,config/net/bn,config/net/act,logdir\n"
        "0.9,7,False,0.01,True,ReLU,a1\n0.5,7,True,0.1,False,None,b2\n",
        // W&B's page, and its API
        R"("Name","State","Notes","lr","net.act","net.bn","acc"
"a","finished","-","0.01","ReLU","true","0.9"
"b","finished","-","0.1","-","false","0.5")",
        R"(,summary,config,name
0,"{'acc': 0.9, 'x': nan}","{'lr': 0.01, 'net': {'act': 'ReLU', 'bn': True}}",a
1,"{'acc': 0.5}","{'lr': 0.1, 'net': {'act': None, 'bn': False}, 'y': (1,)}",b)",
        // A spreadsheet
        "Results by acc;;\r\n;;\r\nLR;Net.BN;Net.Act;ACC\r\n"
        "1,00E-02;TRUE;relu;90%\r\n\r\n0,1;FALSE;;0,5\r\n"}) {
    EXPECT_EQ(RowsOf(csv), Parse(R"([
        [{"lr": 0.01, "net": {"bn": true, "act": "ReLU"}}, 0, -0.9],
        [{"lr": 0.1, "net": {"bn": false, "act": null}}, 0, -0.5]])"))
        << csv;
  }
}

TEST(SourceCsv, TellsCutFailedAndUnfinishedRows) {
  const Json expected = Parse(R"([[{"lr": 1}, 1, -2], [{"lr": 1}, 2, null],
                                  [{"lr": 1}, 3, -2]])");
  EXPECT_EQ(RowsOf("params_lr,value,state\n1,2,PRUNED\n1,,FAIL\n1,2,RUNNING"),
            expected);
  EXPECT_EQ(RowsOf("status,ended_by,config/lr,last_result/acc\n"
                   "TERMINATED,scheduler,1,2\nERROR,error,1,\nPAUSED,,1,2"),
            expected);
}

TEST(SourceCsv, FindsOptionsListsAndSeveralObjectives) {
  EXPECT_EQ(
      RowsOf(
          "values_0,values_1,params_opt,params_m,params_a,params_n\n"
          "1,2,sgd,0.9,3.59E-05,\"(8, 8)\"\n3,4,adam,,0.5,[4]\n",
          R"({"a": {"choice": [3.5938e-05, 1]}, "n": {"choice": [[4], [8, 8]]},
                       "opt": {"choice": [{"name": "adam"},
                               {"name": "sgd", "m": {"uniform": [0, 1]}}]}})",
          {"a1", Mode::kMin, 0, {{"a2", Mode::kMax}}}),
      Parse(R"([
      [{"a": 3.5938e-05, "n": [8, 8], "opt": {"name": "sgd", "m": 0.9}}, 0, 1, -2],
      [{"a": 0.5, "n": [4], "opt": {"name": "adam"}}, 0, 3, -4]])"));
}

TEST(SourceCsv, SaysWhatIsWrong) {
  EXPECT_THAT(RefusalOf([] { RowsOf("lr,loss\n1,2"); }),
              HasSubstr("one for the metric \"acc\""));
  EXPECT_THAT(RefusalOf([] { RowsOf("lr,acc\n1,2\n1,good"); }),
              HasSubstr("line 3: \"acc\" is \"good\""));
}

}  // namespace
}  // namespace tune::internal
