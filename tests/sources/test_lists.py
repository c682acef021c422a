from datetime import date


def test_state_numbers_become_postal_codes(read):
    states = {
        "1": "AL",
        "05": "CA",
        "10.0": "FL",
        "39": "PA",
        "45": "TX",
        "53": "WY",
        "54": "Other",
        "ny": "NY",
    }
    rows = "".join(f"B{number},1940-01-01,{state},230\n" for number, state in enumerate(states))
    patients = read({"patients.csv": "BeneID,DOB,State,County\n" + rows}).scan("patients").collect()
    assert patients.select("state", "county").rows() == [(code, "230") for code in states.values()]


def test_yearly_patients_become_one(read):
    header = "DESYNPUF_ID,BENE_BIRTH_DT,BENE_DEATH_DT,SP_STATE_CODE,SP_CHF\n"
    files = {"z_2008.csv": header + "A,19400101,,09,1\n", "a_2009.csv": header + "A,19400101,20090201,05,2\n"}
    patients = read(files).scan("patients").select("state", "heart_failure", "alive_until").collect()
    assert patients.rows() == [("CA", True, date(2009, 2, 28))]


def test_revocations_are_month_first(read):
    text = "ENRLMT_ID,NPI,REVOCATION_RSN,REVOCATION_EFCTV_DT\nI1,9000000001,424.535(a)(8),01/02/2020\n"
    revoked = read({"revoked.csv": text}).scan("revocations").collect()
    assert revoked.rows() == [("9000000001", "424.535(a)(8)", date(2020, 1, 2), None)]
